package shell

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"unicode/utf8"
)

// MaxOutputs is the most bytes that a script may write to $PORPOISE_OUTPUTS.
const MaxOutputs = 4 << 10

// A workspace is the directory of one script. The script's own files lie beside its work directory, so
// that it starts in an empty one and may clear it.
type workspace string

func newWorkspace(parent string) workspace {
	return workspace(filepath.Join(parent, "porpoise-"+rand.Text()[:12]))
}

func (w workspace) script() string  { return string(w) + "/script" }
func (w workspace) outputs() string { return string(w) + "/outputs" }
func (w workspace) work() string    { return string(w) + "/work" }

func (w workspace) create(script Script) error {
	return errors.Join(os.Mkdir(string(w), 0o700), os.Mkdir(w.work(), 0o700),
		os.WriteFile(w.script(), []byte(script), 0o600), os.WriteFile(w.outputs(), nil, 0o600))
}

// remove deletes the workspace, read-only directories included.
func (w workspace) remove() {
	if os.RemoveAll(string(w)) == nil {
		return
	}
	_ = filepath.WalkDir(string(w), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	if err := os.RemoveAll(string(w)); err != nil {
		fmt.Fprintln(os.Stderr, "could not remove a script's directory:", err)
	}
}

func (w workspace) readOutputs() (map[string]string, error) {
	// Without O_NONBLOCK, a named pipe in the file's place would block for ever.
	file, err := os.OpenFile(w.outputs(), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.Join(err, errors.New("it is not a regular file"))
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxOutputs+1))
	if err != nil {
		return nil, err
	}
	return parseOutputs(string(data))
}

var outputName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]*$`)

// parseOutputs reads lines of name=value. The last line for a name stands.
func parseOutputs(text string) (map[string]string, error) {
	if len(text) > MaxOutputs {
		return nil, fmt.Errorf("it holds more than the limit of %d bytes; store large results elsewhere and output their address", MaxOutputs)
	}
	outputs, number := map[string]string{}, 0
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		number++
		if strings.TrimSpace(line) == "" {
			continue
		}
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return nil, fmt.Errorf("line %d is not UTF-8 text", number)
		}
		name, value, assigned := strings.Cut(line, "=")
		if name = strings.TrimSpace(name); !assigned || !outputName.MatchString(name) {
			return nil, fmt.Errorf("line %d is not name=value, with a name of letters, digits, _, . and -", number)
		}
		outputs[name] = strings.TrimSpace(value)
	}
	return outputs, nil
}
