package cluster

import (
	"context"
	"regexp"
	"strconv"
)

var writeCounter = regexp.MustCompile(`(?m)^apiserver_request_total\{.*\bresource="(taskinstances|schedules|executorpools|events)".*\bverb="(?:POST|PUT|PATCH|APPLY|DELETE|DELETECOLLECTION)".*\} (\S+)$`)

// writes returns the API server's own count of write requests by resource, refused ones included.
func (c *Cluster) writes(ctx context.Context) (map[string]float64, error) {
	metrics, err := c.Raw().Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	writes := map[string]float64{}
	for _, match := range writeCounter.FindAllStringSubmatch(string(metrics), -1) {
		count, err := strconv.ParseFloat(match[2], 64)
		if err != nil {
			return nil, err
		}
		writes[match[1]] += count
	}
	return writes, nil
}

// WritesDuring returns the write requests for Porpoise's kinds and for Events that were made while work ran.
func (c *Cluster) WritesDuring(ctx context.Context, work func() error) (map[string]float64, error) {
	before, err := c.writes(ctx)
	if err != nil {
		return nil, err
	}
	if err := work(); err != nil {
		return nil, err
	}
	writes, err := c.writes(ctx)
	for resource := range writes {
		if writes[resource] -= before[resource]; writes[resource] == 0 {
			delete(writes, resource)
		}
	}
	return writes, err
}
