package local

import "strconv"

// etcd asks for no credentials, so it listens only on sockets in a private directory. Their paths are
// relative to that directory, in which every program runs, because an absolute one may be too long.
const (
	etcdSocket     = "etcd:0"
	etcdPeerSocket = "etcd-peer:0"
)

func etcdArgs() []string {
	return []string{
		"--data-dir=../" + etcdDir,
		"--listen-client-urls=unix://" + etcdSocket,
		"--advertise-client-urls=unix://" + etcdSocket,
		"--listen-peer-urls=unix://" + etcdPeerSocket,
		"--initial-advertise-peer-urls=unix://" + etcdPeerSocket,
		"--initial-cluster=default=unix://" + etcdPeerSocket,
		// A single member has nobody to wait for before it elects itself.
		"--heartbeat-interval=20",
		"--election-timeout=100",
		"--quota-backend-bytes=" + strconv.Itoa(8<<30),
		"--log-level=error",
	}
}

func apiServerArgs(h *home, a access) []string {
	return []string{
		"--etcd-servers=unix://" + etcdSocket,
		"--bind-address=" + loopback,
		"--advertise-address=" + loopback,
		"--secure-port=" + strconv.Itoa(a.Port),
		"--tls-cert-file=" + h.path(credentialsDir, certFile),
		"--tls-private-key-file=" + h.path(credentialsDir, keyFile),
		"--token-auth-file=" + h.path(credentialsDir, tokensFile),
		"--anonymous-auth=false",
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://" + loopback,
		"--service-account-key-file=" + h.path(credentialsDir, signingKeyFile),
		"--service-account-signing-key-file=" + h.path(credentialsDir, signingKeyFile),
		"--service-cluster-ip-range=10.0.0.0/24", // required, though nothing routes to it
		"--endpoint-reconciler-type=none",        // an endpoint may not be on loopback
	}
}
