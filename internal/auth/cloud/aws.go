package cloud

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/smithy-go/logging"

	"kilogo/internal/catalog"
	"kilogo/internal/llm"
	"kilogo/internal/provider/wire"
)

// Bedrock uses the endpoint's key as a bearer token. Without one, it signs with whatever AWS's own
// chain finds: variables, a profile, single sign-on, a container's or an instance's role.
func (a Account) Bedrock(ctx context.Context, e *wire.Endpoint) (catalog.Protocol, error) {
	region := a.Setting("region", "AWS_REGION", "AWS_DEFAULT_REGION")
	var loaded aws.Config
	if e.APIKey == "" || region == "" {
		options := []func(*config.LoadOptions) error{
			config.WithRegion(region), config.WithDefaultRegion("us-east-1"),
			config.WithSharedConfigProfile(a.Setting("profile")), config.WithLogger(logging.Nop{}),
		}
		if id := a.Setting("accessKeyId"); id != "" {
			static := credentials.NewStaticCredentialsProvider(id, a.Setting("secretAccessKey"), a.Setting("sessionToken"))
			options = append(options, config.WithCredentialsProvider(static))
		}
		var err error
		if loaded, err = a.loadAWS(ctx, options); err != nil {
			return "", fmt.Errorf("cannot read the AWS configuration: %w; check AWS_PROFILE and ~/.aws/config", err)
		}
		region = loaded.Region
	}
	if err := checkLabel("AWS region", region); err != nil {
		return "", err
	}
	domain := ".amazonaws.com"
	if strings.HasPrefix(region, "eusc-") { // the European Sovereign Cloud
		domain = ".amazonaws.eu"
	}
	e.BaseURL = cmp.Or(e.BaseURL, a.Setting("endpoint", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"), "https://bedrock-runtime."+region+domain)
	e.Model = inferenceProfile(e.Model, region)
	if e.APIKey == "" {
		e.Authorize = a.signer(loaded.Credentials, region)
	}
	return catalog.Bedrock, nil
}

// inferenceProfile gives Claude's name the prefix that Bedrock demands, keeping requests in the
// region's own geography. Claude 3 and earlier are served under their plain names.
func inferenceProfile(model, region string) string {
	if !strings.HasPrefix(model, "anthropic.claude-") || strings.HasPrefix(model, "anthropic.claude-3-") {
		return model
	}
	for _, geography := range [][2]string{
		{"us-gov-", "us-gov."}, {"us-", "us."}, {"eu-", "eu."},
		{"ap-northeast-1", "jp."}, {"ap-northeast-3", "jp."}, {"ap-southeast-2", "au."}, {"ap-southeast-4", "au."}, {"ap-", "apac."},
	} {
		if strings.HasPrefix(region, geography[0]) {
			return geography[1] + model
		}
	}
	return model
}

func (a Account) signer(source aws.CredentialsProvider, region string) func(*http.Request) error {
	signer := v4.NewSigner()
	return func(req *http.Request) error {
		ctx := req.Context()
		keys, err := source.Retrieve(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			return &llm.Error{Failure: llm.Auth, Message: fmt.Sprintf(
				"found no AWS credentials (%v); run `aws sso login`, or set AWS_PROFILE, AWS_ACCESS_KEY_ID or AWS_BEARER_TOKEN_BEDROCK", err)}
		}
		a.Secret(keys.SecretAccessKey, keys.SessionToken)
		body, err := req.GetBody()
		if err != nil {
			return err
		}
		defer body.Close()
		digest := sha256.New()
		if _, err := io.Copy(digest, body); err != nil {
			return err
		}
		return signer.SignHTTP(ctx, keys, req, hex.EncodeToString(digest.Sum(nil)), "bedrock", region, time.Now())
	}
}
