package trigger_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"porpoise.dev/porpoise/internal/trigger"
)

type vector struct {
	Cron, TimeZone, Why string
	After               time.Time
	Next                []time.Time
}

func vectors(t testing.TB, file string) []vector {
	t.Helper()
	data, err := os.ReadFile("testdata/" + file)
	if err != nil || len(data) == 0 {
		t.Fatalf("no vectors in %s: %v", file, err)
	}
	var all []vector
	for line := range strings.Lines(string(data)) {
		var v vector
		if err := json.Unmarshal([]byte(line), &v); err != nil {
			t.Fatal(err)
		}
		all = append(all, v)
	}
	return all
}

func parse(t testing.TB, expression, zoneName string) *trigger.Cron {
	t.Helper()
	zone, err := trigger.Zone(zoneName)
	if err != nil {
		t.Fatal(err)
	}
	cron, err := trigger.ParseCron(expression, zone)
	if err != nil {
		t.Fatalf("%q: %v", expression, err)
	}
	return cron
}

func walk(cron trigger.Trigger, after time.Time, most int) []time.Time {
	times := []time.Time{}
	for next, ok := cron.Next(after); ok && len(times) < most; next, ok = cron.Next(next) {
		times = append(times, next)
	}
	return times
}

func TestVectors(t *testing.T) {
	for _, file := range []string{"quartz-cron.jsonl", "unix-cron.jsonl", "dst.jsonl"} {
		for _, v := range vectors(t, file) {
			cron, most := parse(t, v.Cron, v.TimeZone), 5
			if file == "dst.jsonl" {
				most = len(v.Next)
			}
			if diff := cmp.Diff(v.Next, walk(cron, v.After, most)); diff != "" {
				t.Errorf("%s: %q in %s after %s (-want +got):\n%s", file, v.Cron, v.TimeZone, v.After, diff)
			}
			for i, next := range v.Next {
				if got := cron.Count(v.After, next); got != int64(i+1) {
					t.Errorf("%s: %q in %s counts %d up to time %d", file, v.Cron, v.TimeZone, got, i+1)
				}
			}
		}
	}
}

func TestInvalidExpressionsAreRefused(t *testing.T) {
	invalid := vectors(t, "quartz-invalid.jsonl")
	for _, cron := range []string{
		"5x * * * * ?", "*/0 * * * * ?", "0 99 * * * ?", "0 0 0 * * ? * *", "0 0 0 0W * ?", "0 0 0 1W,15W * ?",
		"+5 * * * *", "1,,2 * * * *", "0 0 * * 8", "@sometimes", "0 0 0 ? * 1L,2",
	} {
		invalid = append(invalid, vector{Cron: cron, Why: "malformed"})
	}
	for _, v := range invalid {
		if _, err := trigger.ParseCron(v.Cron, time.UTC); err == nil {
			t.Errorf("%q was accepted, though: %s", v.Cron, v.Why)
		}
	}
}

func TestErrorNamesTheField(t *testing.T) {
	_, err := trigger.ParseCron("0 24 * * *", time.UTC)
	if want := `hour "24": "24" is not a number from 0 to 23`; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestSpellingsAgree(t *testing.T) {
	after := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, pair := range [][2]string{
		{"0 9 * * 0", "0 9 * * 7"}, {"0 9 * * 5-7", " 0\t9  * * fri-sun\r\n"}, {"0 9 * * 1", "0 0 9 * * MON"},
		{"0 0 9 ? * 2,4,6", "0 0 9 ? * MON-FRI/2"}, {"0 0 * * *", "@Daily"},
	} {
		if diff := cmp.Diff(walk(parse(t, pair[0], "UTC"), after, 10), walk(parse(t, pair[1], "UTC"), after, 10)); diff != "" {
			t.Errorf("%q and %q differ:\n%s", pair[0], pair[1], diff)
		}
	}
}

func TestTheProcessZoneCannotBeNamed(t *testing.T) {
	for _, name := range []string{"Local", "localtime", "Mars/Olympus", "../etc/passwd"} {
		if _, err := trigger.Zone(name); err == nil {
			t.Errorf("zone %q was accepted", name)
		}
	}
}

func TestCountingAgreesWithWalking(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	zones := []string{"UTC", "America/New_York", "Australia/Lord_Howe", "America/Santiago", "Africa/Casablanca", "Pacific/Apia"}
	expressions := vectors(t, "quartz-cron.jsonl")
	for range 1500 {
		expression, zone := expressions[random.IntN(len(expressions))].Cron, zones[random.IntN(len(zones))]
		if random.IntN(2) == 0 {
			expression = fmt.Sprintf("*/%d %d-%d * * *", 10+random.IntN(50), random.IntN(3), []int{2, 3, 23}[random.IntN(3)])
		}
		cron := parse(t, expression, zone)
		after := time.Date(2011, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(random.Int64N(int64(35 * 365 * 24 * time.Hour))))
		times := walk(cron, after, 200)
		for i, next := range times {
			previous := after
			if i > 0 {
				previous = times[i-1]
			}
			if !next.After(previous) || cron.Count(after, next) != int64(i+1) || cron.Count(after, next.Add(-time.Second)) != int64(i) {
				t.Fatalf("%q in %s after %s: time %d is %s, counted as %d", expression, zone, after, i+1, next, cron.Count(after, next))
			}
		}
		if n := len(times) / 2; n > 0 {
			if got := trigger.Nth(cron, after, times[len(times)-1], int64(n)); !got.Equal(times[n-1]) {
				t.Fatalf("%q in %s after %s: Nth(%d) = %s, want %s", expression, zone, after, n, got, times[n-1])
			}
		}
	}
}

func TestCountsALeapYearOfSeconds(t *testing.T) {
	from := time.Date(2028, 1, 1, 0, 0, 0, 0, time.UTC)
	if got := parse(t, "* * * * * ?", "Europe/Berlin").Count(from, from.AddDate(1, 0, 0)); got != 366*86400 {
		t.Errorf("counted %d", got)
	}
}

func FuzzParseCron(f *testing.F) {
	for _, seed := range []string{"0 0 12 L-30W * ?", "*/5 1-3 * JAN 7", "0 0 0 ? * 6#5 2030/2"} {
		f.Add(seed)
	}
	zone, _ := trigger.Zone("America/New_York")
	after := time.Date(2028, 12, 30, 0, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, expression string) {
		cron, err := trigger.ParseCron(expression, zone)
		if err != nil {
			return
		}
		if next, ok := cron.Next(after); ok && cron.Count(after, next) != 1 {
			t.Errorf("%q: next is %s, but %d times are counted up to it", expression, next, cron.Count(after, next))
		}
	})
}

func BenchmarkNext(b *testing.B) {
	cron, after := parse(b, "0 */5 9-17 ? * MON-FRI", "America/New_York"), time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	for b.Loop() {
		cron.Next(after)
	}
}
