package cloud

import (
	"context"
	"os"
	"os/exec"
	"runtime"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"kilogo/internal/programs"
)

// loadAWS reads AWS's configuration. The SDK would look a profile's credential_process up on all of
// PATH, where the agent may have put a program, so that is run by other means.
func (a Account) loadAWS(ctx context.Context, options []func(*config.LoadOptions) error) (loaded aws.Config, err error) {
	own := aws.NewCredentialsCache(processcreds.NewProviderCommand(processcreds.NewCommandBuilderFunc(func(ctx context.Context) (*exec.Cmd, error) {
		return a.shell(ctx, credentialProcess(loaded))
	})))
	replace := func(source *aws.CredentialsProvider) {
		if aws.IsCredentialsProvider(*source, (*processcreds.Provider)(nil)) {
			*source = own
		}
	}
	loaded, err = config.LoadDefaultConfig(ctx, append(options, config.WithAssumeRoleCredentialOptions(func(role *stscreds.AssumeRoleOptions) {
		if client, ok := role.Client.(*sts.Client); ok {
			role.Client = sts.New(client.Options(), func(o *sts.Options) { replace(&o.Credentials) })
		}
	}))...)
	replace(&loaded.Credentials)
	return loaded, err
}

// credentialProcess returns that of the profile at the end of the chain of source profiles.
func credentialProcess(loaded aws.Config) (line string) {
	for _, source := range loaded.ConfigSources {
		if first, ok := source.(config.SharedConfig); ok {
			for profile := &first; profile != nil; profile = profile.Source {
				line = profile.CredentialProcess
			}
		}
	}
	return line
}

func (a Account) shell(ctx context.Context, line string) (*exec.Cmd, error) {
	shell, flag := "/bin/sh", "-c"
	if runtime.GOOS == "windows" {
		shell, flag = "cmd.exe", "/C"
	}
	cmd, err := a.Outside().Command(ctx, programs.Named(shell, "AWS's credential_process"), flag, line)
	if err == nil {
		cmd.Stdin, cmd.Stderr = os.Stdin, os.Stderr // it may ask for a second factor
	}
	return cmd, err
}
