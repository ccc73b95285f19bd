package text

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

var (
	secretNames = []string{
		".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials", ".dockercfg",
		".vault-token", ".s3cfg", ".boto", ".my.cnf", "kubeconfig", "credentials", "secrets",
		"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk",
	}
	secretExtensions = []string{
		".env", ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx", ".tfvars", ".tfstate",
	}
	// These are secret as data files, though not as source code.
	secretStems = []string{
		"credentials", ".credentials", "secret", ".secret", "client_secret", "application_default_credentials",
		"service-account", "service_account", "serviceaccount",
	}
	dataExtensions = []string{".json", ".yaml", ".yml", ".toml", ".ini", ".xml", ".csv", ".properties"}
	secretPlaces   = []string{"/.ssh/", "/.gnupg/", "/.aws/", "/.kube/config", "/.docker/config.json"}
)

// IsSecretPath reports whether a file with that slash-separated path usually holds secrets.
func IsSecretPath(file string) bool {
	name := strings.ToLower(path.Base(file))
	extension := path.Ext(name)
	switch {
	case strings.HasPrefix(name, ".env"), slices.Contains(secretNames, name), slices.Contains(secretExtensions, extension):
		return true
	case slices.Contains(dataExtensions, extension) &&
		slices.ContainsFunc(secretStems, func(stem string) bool { return strings.HasPrefix(name, stem) }):
		return true
	}
	return (strings.HasPrefix(file, ".") || strings.Contains(file, "/.")) &&
		slices.ContainsFunc(secretPlaces, func(place string) bool { return strings.Contains("/"+file, place) })
}

// isPrivateKey knows a key by its first line, or by its field in a cloud key
// file. Source code that only mentions one is packed.
func isPrivateKey(head []byte) bool {
	head = bytes.TrimSpace(head)
	if bytes.HasPrefix(head, []byte("{")) {
		return bytes.Contains(head, []byte(`"private_key"`)) && bytes.Contains(head, []byte("PRIVATE KEY-----"))
	}
	first, _, _ := bytes.Cut(head, []byte("\n"))
	return bytes.HasPrefix(first, []byte("-----BEGIN ")) && bytes.Contains(first, []byte("PRIVATE KEY"))
}
