// Logs in over SSH with Go's client. The arguments are those of login.py.
package main

import (
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

func main() {
	address, port, user, method := os.Args[1], os.Args[2], os.Args[3], os.Args[4]
	pause, _ := strconv.ParseFloat(os.Args[5], 64)
	secrets := os.Args[6:]
	next := func() string { secret := secrets[0]; secrets = secrets[1:]; return secret }
	var way ssh.AuthMethod
	if method == "password" {
		way = ssh.RetryableAuthMethod(ssh.PasswordCallback(func() (string, error) { return next(), nil }), len(secrets))
	} else if strings.HasPrefix(method, "keyboard") {
		answer := func(_, _ string, questions []string, _ []bool) ([]string, error) {
			if len(questions) == 0 {
				return nil, nil
			}
			return []string{next()}, nil
		}
		way = ssh.RetryableAuthMethod(ssh.KeyboardInteractive(answer), len(secrets))
	} else {
		var keys []ssh.Signer
		for _, path := range secrets {
			text, _ := os.ReadFile(path)
			key, _ := ssh.ParsePrivateKey(text)
			keys = append(keys, key)
		}
		way = ssh.PublicKeys(keys...)
	}
	settings := ssh.ClientConfig{User: user, Auth: []ssh.AuthMethod{way}, HostKeyCallback: ssh.InsecureIgnoreHostKey()}
	client, err := ssh.Dial("tcp", net.JoinHostPort(address, port), &settings)
	if err != nil {
		os.Exit(1)
	}
	defer client.Close()
	if pause > 0 {
		time.Sleep(time.Duration(pause * float64(time.Second)))
		if session, err := client.NewSession(); err == nil {
			session.Run("echo done")
		}
	}
}
