package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"kilogo/internal/clip"
)

// Policy is what an administrator demands in mdm.json.
type Policy struct {
	RequireSignIn bool   `json:"requireCloudAuth"`
	Organization  string `json:"organizationId"`
}

// PolicyPath returns the place of this system's mdm.json.
func PolicyPath() string {
	switch runtime.GOOS {
	case "darwin":
		return "/Library/Application Support/RooCode/mdm.json"
	case "windows":
		return filepath.Join(os.Getenv("PROGRAMDATA"), "RooCode", "mdm.json")
	}
	return "/etc/roo-code/mdm.json"
}

// ReadPolicy returns the policy at path, which demands nothing if there is no file.
func ReadPolicy(path string) (policy Policy, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return policy, nil
	}
	if err == nil {
		err = json.Unmarshal(clip.DecodeAll(data), &policy) // Windows PowerShell writes UTF-16
	}
	if err != nil {
		return policy, fmt.Errorf("cannot read the administrator's policy in %s: %w; ask them to repair it", path, err)
	}
	return policy, nil
}

// Check asks the gateway whether the client is signed in as the policy demands.
func (p Policy) Check(ctx context.Context, c Client) error {
	if c.Token == "" {
		return errors.New("the administrator of this machine requires a Kilo account; run `kilogo auth login kilo`")
	}
	profile, err := c.Profile(ctx)
	if err != nil {
		return fmt.Errorf("the administrator of this machine requires a Kilo account, and yours cannot be confirmed: %w", err)
	}
	member := slices.ContainsFunc(profile.Organizations, func(o Organization) bool { return o.ID == p.Organization })
	switch {
	case p.Organization == "":
	case !member:
		return fmt.Errorf("the administrator of this machine requires the Kilo organization %s, and %s is not in it; run `kilogo auth login kilo` with another account", p.Organization, profile.User.Email)
	case c.Organization != p.Organization:
		return fmt.Errorf("the administrator of this machine requires the Kilo organization %s; run `kilogo profile select %[1]s`", p.Organization)
	}
	return nil
}
