// Package authority makes the certificate with which the proxy answers for a model's host,
// and the variables by which one command trusts it.
//
// The authority signs once, inside [Issue], and its key is dropped there. So nothing can write
// that key to a disk or sign with it later. Its own certificate names the hosts too, as constraints
// that a client enforces. No store of the system or of the user is changed.
package authority

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"strings"
	"time"
)

const (
	// A run may be a service's, and last for months.
	validFor = 365 * 24 * time.Hour
	// clockSlack allows for a clock that is set back during the run.
	clockSlack = time.Hour
)

// Issue returns a server's certificate for some hosts, and the root that it needs. A host
// is a name, a name that begins with "*.", or an IP address.
func Issue(hosts []string) (server tls.Certificate, root *x509.Certificate, err error) {
	rootKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return server, nil, err
	}
	if root, err = sign(rootFor(hosts), nil, &rootKey.PublicKey, rootKey); err != nil {
		return server, nil, err
	}
	server, err = serverFor(hosts, root, rootKey)
	return server, root, err
}

func rootFor(hosts []string) *x509.Certificate {
	// The name is the run's own, since a run inside another has both roots in one file.
	root := template("stagebar, for one run " + rand.Text()[:8])
	root.IsCA, root.MaxPathLenZero, root.KeyUsage = true, true, x509.KeyUsageCertSign
	root.PermittedDNSDomainsCritical = true
	hasAddress := false
	for _, host := range hosts {
		if net.ParseIP(host) == nil {
			root.PermittedDNSDomains = append(root.PermittedDNSDomains, strings.TrimPrefix(host, "*."))
		} else {
			hasAddress = true
		}
	}
	// A kind of name with no constraint at all would be allowed whole.
	if len(root.PermittedDNSDomains) == 0 {
		root.PermittedDNSDomains = []string{"stagebar.invalid"}
	}
	// Older versions of BoringSSL, as in Droid, refuse any certificate for an address under a constraint on addresses.
	if !hasAddress {
		root.ExcludedIPRanges = []*net.IPNet{
			{IP: net.IPv4zero.To4(), Mask: net.CIDRMask(0, 32)}, {IP: net.IPv6zero, Mask: net.CIDRMask(0, 128)},
		}
	}
	return root
}

func serverFor(hosts []string, root *x509.Certificate, rootKey *ecdsa.PrivateKey) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	server := template("stagebar proxy")
	server.KeyUsage = x509.KeyUsageDigitalSignature
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			server.IPAddresses = append(server.IPAddresses, ip)
		} else {
			server.DNSNames = append(server.DNSNames, host)
		}
	}
	if server, err = sign(server, root, &key.PublicKey, rootKey); err != nil {
		return tls.Certificate{}, err
	}
	return tls.Certificate{Certificate: [][]byte{server.Raw}, PrivateKey: key, Leaf: server}, nil
}

func template(name string) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: now.Add(-clockSlack), NotAfter: now.Add(validFor),
		BasicConstraintsValid: true, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
}

// sign makes a certificate of a template. With no issuer it is its own.
func sign(template, issuer *x509.Certificate, key *ecdsa.PublicKey, by *ecdsa.PrivateKey) (*x509.Certificate, error) {
	if issuer == nil {
		issuer = template
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer, key, by)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}
