package conffile

import (
	"bytes"
	"fmt"
	"os"

	"github.com/joho/godotenv"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
)

// FromDotenv decodes for [Load]. It makes a value that refers to another variable invalid
// as a URL, since readers differ on whether they expand it.
func FromDotenv(data []byte, env *presets.Variables) (err error) {
	*env, err = godotenv.UnmarshalBytes(bytes.ReplaceAll(data, []byte("$"), []byte("\x7f")))
	return err
}

// CheckBunDotenv fails if a variable that is not set stands in a .env file here. opencode is
// built with Bun, which loads these or not by how it was built.
func CheckBunDotenv(name string) error {
	if os.Getenv(name) != "" {
		return nil
	}
	search := func(data []byte, found *bool) error {
		*found = bytes.Contains(data, []byte(name))
		return nil
	}
	for _, path := range []string{".env", ".env.local", ".env.development", ".env.production"} {
		var mentioned bool
		if err := Load(path, search, &mentioned); err != nil {
			return err
		}
		if mentioned {
			return fmt.Errorf("%s has %s, which it may read; export the variable if it is meant", path, name)
		}
	}
	return nil
}
