package local

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// What the data directory holds.
const (
	lockFile         = "porpoise.lock"
	publicKubeconfig = "kubeconfig"
	etcdDir          = "etcd"
	credentialsDir   = "credentials"
	logDir           = "logs"
	runDir           = "run"  // sockets
	workDir          = "work" // running tasks
)

// A home is the data directory, locked for this process.
type home struct {
	dir  string
	lock *os.File
}

func (h *home) path(parts ...string) string {
	return filepath.Join(h.dir, filepath.Join(parts...))
}

func openHome(dir string) (*home, error) {
	if dir == "" {
		return nil, errors.New("--dir is empty: name a directory")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir) // leftover processes are recognised by this path
	}
	if err != nil {
		return nil, err
	}
	h := &home{dir: dir}
	if err := h.refuseForeignFiles(); err != nil {
		return nil, err
	}
	if h.lock, err = os.OpenFile(h.path(lockFile), os.O_CREATE|os.O_RDWR, 0o600); err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(h.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("another porpoise local is using %s: %w", dir, err), h.lock.Close())
	}
	err = errors.Join(os.RemoveAll(h.path(publicKubeconfig)), os.RemoveAll(h.path(runDir)))
	for _, name := range []string{credentialsDir, logDir, runDir} {
		err = errors.Join(err, os.MkdirAll(h.path(name), 0o700))
	}
	return h, err
}

// refuseForeignFiles keeps a first start from deleting or overwriting something of the user's.
func (h *home) refuseForeignFiles() error {
	if _, err := os.Lstat(h.path(lockFile)); err == nil {
		return nil
	}
	for _, name := range []string{publicKubeconfig, etcdDir, credentialsDir, logDir, runDir, workDir} {
		if _, err := os.Lstat(h.path(name)); err == nil {
			return fmt.Errorf("%s was not made by porpoise local, which needs that name: choose another --dir", h.path(name))
		}
	}
	return nil
}

// publishKubeconfig makes the admin's kubeconfig appear whole.
func (h *home) publishKubeconfig() error {
	data, err := os.ReadFile(h.kubeconfig(admin))
	if err != nil {
		return err
	}
	return h.writeSecret(h.path(publicKubeconfig), data)
}

// writeSecret replaces a file in one step with one that only its owner can read.
func (h *home) writeSecret(path string, data []byte) error {
	draft := h.path(runDir, "draft")
	if err := os.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

func (h *home) close() {
	_ = os.Remove(h.path(publicKubeconfig)) // the next start removes it too
	_ = h.lock.Close()
}
