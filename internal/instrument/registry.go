package instrument

import (
	"hash/maphash"
	"reflect"
	"runtime"
	"sync"
	"weak"

	"go.opentelemetry.io/otel/metric"
)

// registry finds the one Meters of each provider, so that all who use that
// provider share a peak. It keeps neither alive: the key is only a hash, and the
// provider itself holds its Meters, through the peak's callback.
var registry = struct {
	sync.RWMutex
	seed   maphash.Seed
	byHash map[uint64]weak.Pointer[Meters]
}{seed: maphash.MakeSeed(), byHash: map[uint64]weak.Pointer[Meters]{}}

func metersOf(provider metric.MeterProvider) *Meters {
	if reflect.TypeOf(provider).Kind() != reflect.Pointer && !reflect.ValueOf(provider).Comparable() {
		return newMeters(provider) // To hash it would panic.
	}
	hash := maphash.Comparable(registry.seed, provider)
	registry.RLock()
	m := registry.byHash[hash].Value()
	registry.RUnlock()
	if m != nil && m.provider == provider {
		return m
	}

	registry.Lock()
	defer registry.Unlock()
	m = registry.byHash[hash].Value()
	if m == nil || m.provider != provider {
		m = newMeters(provider)
		registry.byHash[hash] = weak.Make(m)
		runtime.AddCleanup(m, unregister, hash)
	}
	return m
}

func unregister(hash uint64) {
	registry.Lock()
	defer registry.Unlock()
	if registry.byHash[hash].Value() == nil {
		delete(registry.byHash, hash)
	}
}
