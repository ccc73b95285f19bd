package text

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	secretNames = []string{
		".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials", ".dockercfg",
		".vault-token", ".s3cfg", ".boto", ".my.cnf", "kubeconfig", ".dev.vars",
		"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk",
	}
	secretExtensions = []string{
		".env", ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx", ".tfvars", ".tfstate",
	}
	// Names with these words are secret as data files, though not as source code.
	secretWords    = regexp.MustCompile(`(^|[._-])(credentials|secrets?|service[-_]?account)($|[._-])|^\.?token\.`)
	secretStems    = []string{"credentials", "secret", "account", "token"}
	dataExtensions = []string{
		"", ".json", ".yaml", ".yml", ".toml", ".ini", ".xml", ".csv", ".txt", ".properties", ".conf",
	}
	// A copy of a secret file is one too.
	copyExtensions = []string{".local", ".backup", ".bak", ".old", ".json"}
	secretPlaces   = []string{"/.ssh/", "/.gnupg/", "/.aws/", "/.kube/config", "/.docker/config.json"}
)

// IsSecretPath reports whether a file with that slash-separated path usually holds secrets.
func IsSecretPath(file string) bool {
	return isSecretName(strings.ToLower(path.Base(file))) ||
		(strings.HasPrefix(file, ".") || strings.Contains(file, "/.")) &&
			slices.ContainsFunc(secretPlaces, func(place string) bool { return strings.Contains("/"+file, place) })
}

func isSecretName(name string) bool {
	extension := path.Ext(name)
	switch {
	case strings.HasPrefix(name, ".env"), slices.Contains(secretNames, name), slices.Contains(secretExtensions, extension):
		return true
	case slices.Contains(dataExtensions, extension) && hasSecretWord(name):
		return true
	}
	return slices.Contains(copyExtensions, extension) && isSecretName(strings.TrimSuffix(name, extension))
}

// hasSecretWord spares most names the slow regular expression.
func hasSecretWord(name string) bool {
	return slices.ContainsFunc(secretStems, func(stem string) bool { return strings.Contains(name, stem) }) &&
		secretWords.MatchString(name)
}

// isPrivateKey knows a key by a line of its own, or by its field in a cloud key
// file. Source code that only mentions one is packed.
func isPrivateKey(head []byte) bool {
	return bytes.Contains(head, []byte("PRIVATE KEY")) && privateKey.Match(head)
}

var privateKey = regexp.MustCompile(
	`(?m)^\s*-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s*$|"private_key":\s*"-----BEGIN `)
