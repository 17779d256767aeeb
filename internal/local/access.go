package local

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strconv"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const loopback = "127.0.0.1"

// A user is an identity at the API server. The manager and the workers get the roles of their names.
type user string

const (
	admin       user = "admin"
	managerUser user = "porpoise-manager"
	workerUser  user = "porpoise-worker"
)

// The files under credentialsDir.
const (
	accessFile     = "access.json"
	certFile       = "server.crt"
	keyFile        = "server.key"
	signingKeyFile = "service-accounts.key"
	tokensFile     = "tokens.csv"
)

// access is how the API server is reached. It is kept across restarts, so that a client can stay connected.
type access struct {
	Port                  int
	Cert, Key, SigningKey []byte
	Tokens                map[user]string
}

func (a access) server() string { return "https://" + net.JoinHostPort(loopback, strconv.Itoa(a.Port)) }

func (h *home) kubeconfig(u user) string { return h.path(credentialsDir, string(u)+".kubeconfig") }

// prepareAccess loads or makes the credentials, picks the port, and writes the files that the programs read.
func (h *home) prepareAccess() (access, error) {
	var a access
	data, err := os.ReadFile(h.path(credentialsDir, accessFile))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		a, err = newAccess()
	case err == nil:
		err = json.Unmarshal(data, &a)
	}
	if err != nil {
		return a, fmt.Errorf("preparing credentials (deleting %s makes new ones and loses no data): %w", h.path(credentialsDir), err)
	}
	if a.Port, err = freePort(a.Port); err != nil {
		return a, err
	}
	if data, err = json.Marshal(a); err != nil {
		return a, err
	}

	files := map[string][]byte{accessFile: data, certFile: a.Cert, keyFile: a.Key, signingKeyFile: a.SigningKey}
	for u, token := range a.Tokens {
		group := "porpoise"
		if u == admin {
			group = "system:masters"
		}
		files[tokensFile] = fmt.Appendf(files[tokensFile], "%s,%s,%[2]s,%s\n", token, u, group)
		if files[string(u)+".kubeconfig"], err = a.kubeconfig(u); err != nil {
			return a, err
		}
	}
	for name, content := range files {
		if err := h.writeSecret(h.path(credentialsDir, name), content); err != nil {
			return a, err
		}
	}
	return a, nil
}

func newAccess() (a access, err error) {
	a.Tokens = map[user]string{admin: rand.Text(), managerUser: rand.Text(), workerUser: rand.Text()}
	if a.SigningKey, err = keyutil.MakeEllipticPrivateKeyPEM(); err != nil {
		return a, err
	}
	a.Cert, a.Key, err = certutil.GenerateSelfSignedCertKeyWithOptions(certutil.SelfSignedCertKeyOptions{Host: loopback, MaxAge: 100 * 365 * 24 * time.Hour})
	return a, err
}

func (a access) kubeconfig(u user) ([]byte, error) {
	const name = "porpoise-local"
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: a.server(), CertificateAuthorityData: a.Cert}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: a.Tokens[u]}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
}

// freePort returns the preferred port if it is free, and otherwise any that is.
func freePort(preferred int) (int, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback), Port: preferred})
	if err != nil {
		if preferred != 0 {
			return freePort(0)
		}
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}
