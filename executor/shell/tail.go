package shell

import (
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxLogTail is the most bytes of a script's output that are kept.
const MaxLogTail = 4 << 10

// A tail keeps the end of a stream in fixed memory.
type tail struct {
	buffer []byte
	used   int
}

func newTail() *tail { return &tail{buffer: make([]byte, MaxLogTail+128<<10)} }

// follow forgets any earlier stream and reads this one until it ends or fails.
func (t *tail) follow(stream io.Reader) {
	t.used = 0
	for {
		n, err := stream.Read(t.buffer[t.used:])
		if t.used += n; t.used > len(t.buffer)/2 {
			t.used = copy(t.buffer, t.buffer[t.used-MaxLogTail:t.used])
		}
		if err != nil {
			return
		}
	}
}

// text returns the end of the stream as text that is safe to store and to show in a terminal.
func (t *tail) text() string {
	text := strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return '\n'
		case unicode.IsControl(r) && r != '\n' && r != '\t':
			return utf8.RuneError
		}
		return r
	}, strings.ReplaceAll(string(t.buffer[max(t.used-MaxLogTail, 0):t.used]), "\r\n", "\n"))
	// Replacements are longer than the bytes they stand for.
	return strings.ToValidUTF8(text[max(len(text)-MaxLogTail, 0):], "")
}
