package v1alpha1

import "time"

// Duration is a length of time such as 500ms, 90s, 30m or 1h30m.
//
// +kubebuilder:validation:MaxLength=24
// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) <= duration('87600h')",message="must be a duration of at most 87600h in the units ms, s, m and h, such as 90s or 1h30m"
type Duration string

// Value returns the length of time, or zero when d is unset. The schema admits only text that parses.
func (d Duration) Value() time.Duration {
	if d == "" {
		return 0
	}
	value, _ := time.ParseDuration(string(d))
	return value
}
