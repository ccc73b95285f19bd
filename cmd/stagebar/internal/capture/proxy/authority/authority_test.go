package authority

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
)

func verify(leaf, root *x509.Certificate, host string) error {
	roots := x509.NewCertPool()
	roots.AddCert(root)
	_, err := leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host})
	return err
}

func TestTheCertificateIsForItsHostsAlone(t *testing.T) {
	server, root, err := Issue([]string{"model.invalid", "*.cloud.invalid", "192.0.2.1"})
	testkit.Must(t, err)
	for host, valid := range map[string]bool{
		"model.invalid": true, "mine.cloud.invalid": true, "192.0.2.1": true,
		"bank.invalid": false, "a.model.invalid": false, "192.0.2.2": false,
	} {
		if err := verify(server.Leaf, root, host); (err == nil) != valid {
			t.Errorf("%s: %v", host, err)
		}
	}
	// The one key that is left signs nothing that a client would take.
	other, err := serverFor([]string{"model.invalid"}, server.Leaf, server.PrivateKey.(*ecdsa.PrivateKey))
	testkit.Must(t, err)
	if other.Leaf.CheckSignatureFrom(server.Leaf) == nil {
		t.Error("the server's certificate can issue others")
	}
}

func TestEvenWithItsKeyTheAuthorityCannotSignForAnotherHost(t *testing.T) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testkit.Must(t, err)
	for own, others := range map[string][]string{
		"model.invalid": {"bank.invalid", "192.0.2.2", "2001:db8::1"},
		"192.0.2.1":     {"bank.invalid"},
	} {
		root, err := sign(rootFor([]string{own}), nil, &key.PublicKey, key)
		testkit.Must(t, err)
		for _, host := range append(others, own) {
			server, err := serverFor([]string{host}, root, key)
			testkit.Must(t, err)
			if err := verify(server.Leaf, root, host); (err == nil) != (host == own) {
				t.Errorf("an authority for %s signed for %s: %v", own, host, err)
			}
		}
	}
}

func TestTrustAddsToWhatEachVariableHadAndCopiesNoKey(t *testing.T) {
	block := func(kind, text string) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte(text)}))
	}
	node, curl, system := block("CERTIFICATE", "node"), block("CERTIFICATE", "curl"), block("CERTIFICATE", "system")
	dir := testkit.Write(t, t.TempDir(), "node", node+block("PRIVATE KEY", "secret"), "curl", curl, "system", system)
	for _, variable := range trustedNow(nil) {
		t.Setenv(variable.variable, "")
	}
	t.Setenv("CURL_CA_BUNDLE", filepath.Join(dir, "curl"))
	_, root, err := Issue([]string{"model.invalid"})
	testkit.Must(t, err)
	ours := block("CERTIFICATE", string(root.Raw))
	files := func(bundles ...string) map[string]string {
		defer func(old []string) { systemBundles = old }(systemBundles)
		systemBundles = bundles
		env, folder, err := Trust(root, map[string]string{"NODE_EXTRA_CA_CERTS": filepath.Join(dir, "node")})
		defer os.RemoveAll(folder)
		testkit.Must(t, err)
		texts := map[string]string{}
		for _, pair := range env {
			name, path, _ := strings.Cut(pair, "=")
			texts[name] = testkit.Read(t, path)
		}
		return texts
	}
	// With no bundle of the system's to go by, no variable that would replace its roots is set.
	want := map[string]string{
		"NODE_EXTRA_CA_CERTS": node + ours, "DENO_CERT": ours, "CODEX_CA_CERTIFICATE": ours,
		"CURL_CA_BUNDLE": curl + ours, "REQUESTS_CA_BUNDLE": curl + ours,
	}
	testkit.Equal(t, files(), want)
	want["SSL_CERT_FILE"], want["GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"] = system+ours, system+ours
	testkit.Equal(t, files(filepath.Join(dir, "none"), filepath.Join(dir, "system")), want)
	testkit.Equal(t, testkit.Read(t, dir, "system"), system)
}
