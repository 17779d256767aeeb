package shell

import (
	"os"
	"strings"
)

// vmstat counts the kills of every cgroup too, and needs no privileges to read.
var vmstat = "/proc/vmstat"

// oomKills returns how many processes the kernel has killed for memory, or nothing if it does not say.
// The victim itself only sees SIGKILL.
func oomKills() string {
	data, _ := os.ReadFile(vmstat)
	_, rest, _ := strings.Cut(string(data), "\noom_kill ")
	count, _, _ := strings.Cut(rest, "\n")
	return count
}
