package provider

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// The policy's place is fixed, so the real binary cannot be given one without changing the machine.
func TestAdministratorsPolicy(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/profile" || r.Header.Get("Authorization") != "Bearer good" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, `{"user":{"email":"user@example.org"},"organizations":[{"id":"org","name":"Org"}]}`)
	}))
	defer server.Close()
	const inOrg = `{"requireCloudAuth":true,"organizationId":"org"}`
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(inOrg)
	for _, c := range []struct{ policy, key, organization, want string }{
		{`{"requireCloudAuth":false,"organizationId":"org"}`, "", "", ""},
		{`{"requireCloudAuth":true}`, "good", "", ""},
		{inOrg, "good", "org", ""},
		{inOrg, "", "", "kilogo auth login kilo"},
		{"\uFEFF" + inOrg, "made-up", "org", "cannot be confirmed"},
		{wide, "good", "", "kilogo profile select org"},
		{`{"requireCloudAuth":true,"organizationId":"other"}`, "good", "other", "is not in it"},
		{`{"requireCloudAuth":"true"}`, "good", "", "cannot read the administrator's policy"},
	} {
		f := newFixture(t, labModel("http://localhost:1", "", ""), "KILO_API_URL="+server.URL, "KILO_API_KEY="+c.key, "KILO_ORG_ID="+c.organization)
		f.client.Transport = server.Client().Transport
		writeFile(t, f.policyPath, c.policy)
		if _, _, err := f.Open(t.Context(), Choice{}); c.want != "" {
			wantError(t, err, c.want)
		} else if err != nil {
			t.Errorf("%s: %v", c.policy, err)
		}
	}
}
