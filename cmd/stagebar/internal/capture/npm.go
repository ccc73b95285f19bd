package capture

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// spareNPM keeps npm's connections to an IPv4 address out of the gate. Behind any proxy, npm checks
// such a registry's certificate against "localhost", and fails. Its own list of exceptions has no
// wildcard, but matches the end of a host, so every last number is listed.
//
// A user who has a proxy already has met that fault, and has settings that are not to be replaced.
func spareNPM(exempt string) []string {
	if hasNPMProxy() {
		return nil
	}
	hosts := []string{exempt}
	for last := range 256 {
		hosts = append(hosts, strconv.Itoa(last))
	}
	return []string{"npm_config_noproxy=" + strings.Join(hosts, ",")}
}

func hasNPMProxy() bool {
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(strings.ToLower(pair), "=")
		isNPMs := strings.HasPrefix(name, "npm_config_") && strings.HasSuffix(name, "proxy")
		if value != "" && (isNPMs || name == "https_proxy") {
			return true
		}
	}
	home, _ := os.UserHomeDir() // Without one, npm finds no settings there either.
	users := cmp.Or(os.Getenv("npm_config_userconfig"), os.Getenv("NPM_CONFIG_USERCONFIG"), filepath.Join(home, ".npmrc"))
	for _, path := range []string{".npmrc", users} {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if settings, _ := os.ReadFile(path); bytes.Contains(settings, []byte("proxy")) {
			return true
		}
	}
	return false
}
