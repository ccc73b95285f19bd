package authority

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// systemBundles are where systems keep their roots in one file.
var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/cert.pem",
}

// trusted is a variable that names a file of roots, and the file that its readers have now.
type trusted struct {
	variable, now string
	// adds says that its roots join those built in. Any other replaces them, and so
	// is set only where we know what it would replace.
	adds bool
}

func trustedNow(own map[string]string) []trusted {
	get := func(name string) string { return cmp.Or(os.Getenv(name), own[name]) }
	var system string
	for _, path := range systemBundles {
		if _, err := os.Stat(path); err == nil {
			system = cmp.Or(system, path)
		}
	}
	add := func(name string, otherwise string) trusted { return trusted{name, cmp.Or(get(name), otherwise), true} }
	replace := func(name string, otherwise ...string) trusted {
		return trusted{name, cmp.Or(get(name), cmp.Or(otherwise...)), false}
	}
	return []trusted{
		add("NODE_EXTRA_CA_CERTS", ""), add("DENO_CERT", ""), add("CODEX_CA_CERTIFICATE", get("SSL_CERT_FILE")),
		replace("SSL_CERT_FILE", system), replace("REQUESTS_CA_BUNDLE", get("CURL_CA_BUNDLE"), system),
		replace("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", system), replace("CURL_CA_BUNDLE"), replace("AWS_CA_BUNDLE"),
	}
}

// Trust returns the variables by which a command trusts root beside all that it trusted
// already. Their files are in a new temporary folder, which the caller must remove. own has
// the variables that the agent's settings give it.
func Trust(root *x509.Certificate, own map[string]string) (env []string, folder string, err error) {
	if folder, err = os.MkdirTemp("", "stagebar-ca-"); err != nil {
		return nil, "", err
	}
	// They are public, and a program that the agent starts may run as another user.
	if err := os.Chmod(folder, 0o755); err != nil {
		return nil, folder, err
	}
	ours := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Raw})
	copies := map[string]string{}
	for _, t := range trustedNow(own) {
		if t.now == "" && !t.adds {
			continue
		}
		if copies[t.now] == "" {
			copies[t.now] = filepath.Join(folder, strconv.Itoa(len(copies))+".pem")
			if err := os.WriteFile(copies[t.now], append(certificatesIn(t.now), ours...), 0o644); err != nil {
				return nil, folder, err
			}
		}
		env = append(env, t.variable+"="+copies[t.now])
	}
	return env, folder, nil
}

// certificatesIn leaves out anything else that a file has, such as a private key.
func certificatesIn(path string) (certificates []byte) {
	rest, _ := os.ReadFile(path) // The command could not have read it either.
	for {
		var block *pem.Block
		if block, rest = pem.Decode(rest); block == nil {
			return certificates
		}
		if strings.HasSuffix(block.Type, "CERTIFICATE") {
			certificates = append(certificates, pem.EncodeToMemory(block)...)
		}
	}
}
