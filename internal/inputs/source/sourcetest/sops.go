package sourcetest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// SOPSKey is a new key with which the sops CLI encrypts.
type SOPSKey struct {
	// Secret is the data of a decryption Secret that holds the key.
	Secret map[string][]byte
	// Recipient is the public age key, or the PGP key's fingerprint.
	Recipient string

	t    T
	dir  string
	flag string
}

// NewAgeKey makes a key with age-keygen.
func NewAgeKey(t T, flags ...string) *SOPSKey {
	t.Helper()
	dir := tempDir(t)
	private := output(t, command(t, dir, "age-keygen", flags...))
	writeFiles(t, dir, Files{"key": private})
	return &SOPSKey{
		Secret: map[string][]byte{"test.agekey": []byte(private)}, t: t, dir: dir, flag: "--age",
		Recipient: strings.TrimSpace(output(t, command(t, dir, "age-keygen", "-y", "key"))),
	}
}

// NewSOPSPGPKey makes a PGP key. The CLI gets only the public key, in a keyring that it reads without gpg.
func NewSOPSPGPKey(t T) *SOPSKey {
	t.Helper()
	entity, err := openpgp.NewEntity("test", "", "test@example.com", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	check(t, err)
	var public, private bytes.Buffer
	check(t, entity.Serialize(&public))
	armored, err := armor.Encode(&private, openpgp.PrivateKeyType, nil)
	check(t, err)
	check(t, entity.SerializePrivate(armored, nil))
	check(t, armored.Close())
	dir := tempDir(t)
	writeFiles(t, dir, Files{".gnupg/pubring.gpg": public.String()})
	return &SOPSKey{
		Secret: map[string][]byte{"test.asc": private.Bytes()}, t: t, dir: dir, flag: "--pgp",
		Recipient: fmt.Sprintf("%X", entity.PrimaryKey.Fingerprint),
	}
}

// Encrypt returns what sops encrypt prints for a file of that name.
func (k *SOPSKey) Encrypt(name, text string, flags ...string) string {
	k.t.Helper()
	return output(k.t, k.sops(name, text, slices.Concat([]string{"encrypt", k.flag, k.Recipient}, flags)...))
}

// EncryptByRule is Encrypt with a creation rule, as in .sops.yaml. If the rule names no key groups, it uses this key.
func (k *SOPSKey) EncryptByRule(name, text, rule string) string {
	k.t.Helper()
	if !strings.Contains(rule, "key_groups") {
		rule += fmt.Sprintf(", %s: %s", k.flag[2:], k.Recipient)
	}
	cmd := k.sops(name, text, "encrypt")
	writeFiles(k.t, cmd.Dir, Files{".sops.yaml": "creation_rules: [{" + rule + "}]"})
	return output(k.t, cmd)
}

// Set returns an encrypted file after sops has changed one value, as in `["data"]["key"] "value"`. It needs an age key.
func (k *SOPSKey) Set(name, text, change string) string {
	k.t.Helper()
	cmd := k.sops(name, text, "--set", change)
	output(k.t, cmd)
	edited, err := os.ReadFile(filepath.Join(cmd.Dir, path.Base(name)))
	check(k.t, err)
	return string(edited)
}

// Decrypt returns what sops decrypt prints, and whether it succeeds. It needs an age key.
func (k *SOPSKey) Decrypt(name, text string) (plain string, ok bool) {
	k.t.Helper()
	out, err := k.sops(name, text, "decrypt").Output()
	return string(out), err == nil
}

func (k *SOPSKey) sops(name, text string, args ...string) *exec.Cmd {
	k.t.Helper()
	dir, name := tempDir(k.t), path.Base(name)
	writeFiles(k.t, dir, Files{name: text})
	cmd := command(k.t, dir, "sops", append(args, name)...)
	cmd.Env = append(cmd.Env, "SOPS_DISABLE_VERSION_CHECK=1", "SOPS_GPG_EXEC="+os.DevNull,
		"SOPS_AGE_KEY_FILE="+filepath.Join(k.dir, "key"), "GNUPGHOME="+filepath.Join(k.dir, ".gnupg"))
	return cmd
}
