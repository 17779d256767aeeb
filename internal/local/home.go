package local

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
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

// publishKubeconfig makes the admin's kubeconfig appear whole, until withdraw is called or this process
// dies. Scripts wait for that file, so a shell that outlives a SIGKILL by a moment removes it.
func (h *home) publishKubeconfig() (withdraw func(), err error) {
	data, err := os.ReadFile(h.kubeconfig(admin))
	if err != nil {
		return nil, err
	}
	janitor := exec.Command("/bin/sh", "-c", `read -r _; rm -f "$0"`, h.path(publicKubeconfig))
	janitor.Dir, janitor.SysProcAttr = h.path(runDir), &syscall.SysProcAttr{Setsid: true}
	alive, err := janitor.StdinPipe()
	if err == nil {
		err = janitor.Start()
	}
	if err != nil {
		return nil, err
	}
	// If it fails, the next start removes the file.
	withdraw = func() { _ = errors.Join(alive.Close(), janitor.Wait()) }
	if err := h.writeSecret(h.path(publicKubeconfig), data); err != nil {
		withdraw()
		return nil, err
	}
	return withdraw, nil
}

// writeSecret replaces a file in one step with one that only its owner can read.
func (h *home) writeSecret(path string, data []byte) error {
	draft := h.path(runDir, "draft")
	if err := os.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
