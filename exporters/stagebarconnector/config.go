package stagebarconnector

import (
	"errors"
	"fmt"
	"time"
)

// Config is the connector's configuration. Every field has a default.
type Config struct {
	// WaitAfterRoot is how long a turn stays open for more spans once its root has
	// arrived. The default is 5 seconds.
	WaitAfterRoot time.Duration `mapstructure:"wait_after_root"`
	// MaxSilence is how long a turn that has not ended stays open after its last span. It is
	// then counted so far, and what comes later is another turn. The default is 10 minutes.
	MaxSilence time.Duration `mapstructure:"max_silence"`
	// MetricsFlushInterval is how often the metrics are sent on. The default is 5 seconds.
	MetricsFlushInterval time.Duration `mapstructure:"metrics_flush_interval"`

	// MaxSpans limits the spans that are held for open turns. Past it, the turn that
	// has been silent for longest is dropped. The default is 2,000,000.
	MaxSpans int `mapstructure:"max_spans"`
	// MaxOwners limits the owners of each stage in each service. The time of any
	// more goes to the owner "(overflow)". The default is 100.
	MaxOwners int `mapstructure:"max_owners"`
	// MaxServices limits the services. The turns of any more go to the service
	// "(overflow)". The default is 1,000.
	MaxServices int `mapstructure:"max_services"`

	// Prices is the path of your own table of prices, as for stagebar report --prices. By default
	// a call has the agent's own figure, or else that of the built-in table.
	Prices string `mapstructure:"prices"`

	_ struct{} // Fields must be named in a literal, so that more can be added.
}

func defaultConfig() *Config {
	return &Config{
		WaitAfterRoot: 5 * time.Second, MaxSilence: 10 * time.Minute, MetricsFlushInterval: 5 * time.Second,
		MaxSpans: 2_000_000, MaxOwners: 100, MaxServices: 1000,
	}
}

// Validate returns every fault in the configuration.
func (c *Config) Validate() error {
	var faults []error
	positive := func(name string, value int64) {
		if value <= 0 {
			faults = append(faults, fmt.Errorf("%s must be more than 0", name))
		}
	}
	positive("wait_after_root", int64(c.WaitAfterRoot))
	positive("max_silence", int64(c.MaxSilence))
	positive("metrics_flush_interval", int64(c.MetricsFlushInterval))
	positive("max_spans", int64(c.MaxSpans))
	positive("max_owners", int64(c.MaxOwners))
	positive("max_services", int64(c.MaxServices))
	if c.MaxSilence < c.WaitAfterRoot {
		faults = append(faults, errors.New("max_silence must not be shorter than wait_after_root"))
	}
	return errors.Join(faults...)
}
