package rig

import (
	"kilogo/internal/api"
	"kilogo/internal/remote"
	"kilogo/internal/testenv"
)

// Person returns a person's client of the server, with a new session.
func (s *Server) Person() (client *remote.Client, sessionID string) {
	s.t.Helper()
	client, err := remote.Connect(remote.Options{URL: s.URL, Username: "kilo", Password: s.Password})
	testenv.Must(s.t, err)
	s.t.Cleanup(func() { _ = client.Close() }) // the server ends next
	session, err := client.Open(api.Target{})
	testenv.Must(s.t, err)
	return client, session.ID
}
