package job

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"
)

const maxSecretFile = 64 << 10

// readSecret returns the secret that the user gave, or nil. A file and a
// variable with the same text give the same secret.
func readSecret(env environment) ([]byte, error) {
	if secret := env.get("RONDO_SECRET"); secret != "" {
		return []byte(secret), nil
	}
	path := env.get("RONDO_SECRET_FILE")
	if path == "" {
		return nil, nil
	}
	secret, err := readSecretFile(path)
	if err != nil {
		return nil, fmt.Errorf("RONDO_SECRET_FILE: %w", err)
	}
	return secret, nil
}

func readSecretFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxSecretFile+1))
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	secret := bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))
	switch {
	case len(text) > maxSecretFile:
		return nil, fmt.Errorf("%s is longer than %d bytes", path, maxSecretFile)
	case len(secret) == 0:
		return nil, fmt.Errorf("%s is empty", path)
	case runtime.GOOS != "windows" && info.Mode()&0o006 != 0:
		return nil, fmt.Errorf("%s is open to every user: run chmod 600 on it", path)
	}
	return secret, nil
}
