package kedatrigger

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-autoscaler/weir/pkg/apis/autoscaling/v1alpha1"
)

// secretKeys maps KEDA's parameters to the keys of a Secret for Weir.
var secretKeys = map[string]string{
	"username": "username", "password": "password", "bearerToken": "token",
	"sentinelUsername": "sentinelUsername", "sentinelPassword": "sentinelPassword",
	"ca": "ca.crt", "cert": "tls.crt", "key": "tls.key",
}

var (
	// userInfo reaches to the last @, since a password may hold any character.
	userInfo = regexp.MustCompile(`(?s)^([A-Za-z_]+://)?.*@`)
	// shellWord needs no quotes in a command.
	shellWord = regexp.MustCompile(`^\w[-.\w]*$`)
	bareHost  = regexp.MustCompile(`^(?:\w+://)?([-\w]+)(?:[:/]|$)`)
)

func isCredential(parameter string) bool {
	return secretKeys[parameter] != "" || parameter == "keyPassword"
}

// Address returns a parameter that says where a server is, less any credentials and query.
func (s *Settings) Address(parameter string) string {
	field := s.Unread[parameter].Field
	address := s.Required(parameter, LongestAddress)
	if userInfo.MatchString(address) {
		address = userInfo.ReplaceAllString(address, "$1")
		for _, key := range []string{"username", "password"} {
			s.Credentials[key] = Value{Place: "the address in " + field}
		}
	}
	if i := strings.IndexAny(address, "?#"); i >= 0 {
		address = address[:i]
		s.Note(Lost, field, "its query is left out: Weir's addresses have none")
	}
	for _, server := range List(address) {
		if host := bareHost.FindStringSubmatch(server); host != nil && host[1] != "localhost" && !strings.HasPrefix(server[len(host[0]):], "//") {
			s.Note(ToDo, field, "the bare name %q now means a Service in the Scaler's namespace, and not in KEDA's; if they differ, write it as NAME.NAMESPACE", host[1])
			break
		}
	}
	return address
}

// TLSEnabled reads the tls parameter. Nobody keeps the word "disable" in a Secret.
func (s *Settings) TLSEnabled() bool {
	if v := s.Unread["tls"]; v.Place != "" {
		s.Take("tls")
		s.Note(ToDo, v.Field, "is in %s, which is not read, and is taken to be \"enable\"; check that", v.Place)
		return true
	}
	return s.Choice("tls", "disable", "enable") == "enable"
}

// SettleTLS drops the certificates of a plain connection, since in Weir's Secret they would turn TLS on.
func (s *Settings) SettleTLS(secure bool) {
	if s.Flag("unsafeSsl", false) && secure {
		s.Note(Lost, "metadata.unsafeSsl", "is left out: Weir always checks certificates, and reads nothing if that fails; put the authority in the Secret as ca.crt")
	}
	if !secure {
		s.DropUnused("the connection has no TLS", certificateParameters...)
	}
	s.LeaveOut(ToDo, "keyPassword", "Weir takes tls.key unencrypted only")
}

// DropUnused keeps Weir from presenting credentials that KEDA is given and does not use.
func (s *Settings) DropUnused(why string, parameters ...string) {
	for _, parameter := range parameters {
		s.LeaveOut(Differs, parameter, "KEDA does not use it, since "+why)
	}
}

// Auth names the Secret that the source needs, and says how to get it. It is the one that KEDA
// uses where that already has Weir's keys, and otherwise a new one.
func (s *Settings) Auth(namespace, newName string) *v1alpha1.Auth {
	for parameter, key := range secretKeys {
		if v, ok := s.Take(parameter); ok {
			s.Credentials[key] = Value{Place: cmp.Or(v.Place, "the value of "+v.Field), Secret: v.Secret}
		}
	}
	if len(s.Credentials) == 0 {
		return nil
	}
	kubectl, quotable := "kubectl", shellWord.MatchString(newName) && (namespace == "" || shellWord.MatchString(namespace))
	if namespace != "" {
		kubectl += " -n " + namespace
	}
	label := func(name string) string {
		return fmt.Sprintf("%s label secret %s %s=true", kubectl, name, v1alpha1.CredentialsLabel)
	}

	var existing string
	var contents []string
	reusable, create := true, fmt.Sprintf("%s create secret generic %s", kubectl, newName)
	for _, key := range slices.Sorted(maps.Keys(s.Credentials)) {
		v := s.Credentials[key]
		contents = append(contents, key+" from "+v.Place)
		if v.Secret == nil || !shellWord.MatchString(v.Secret.Name) || !shellWord.MatchString(v.Secret.Key) {
			reusable, quotable = false, false
			continue
		}
		existing = cmp.Or(existing, v.Secret.Name)
		reusable = reusable && v.Secret.Name == existing && v.Secret.Key == key
		create += fmt.Sprintf(` --from-file=%s=<(%s get secret %s -o go-template='{{index .data %q | base64decode}}')`, key, kubectl, v.Secret.Name, v.Secret.Key)
	}
	if reusable && quotable {
		s.Note(ToDo, "", "let Weir read Secret %q. It uses every key that it knows, so a ca.crt there turns TLS on:\n%s", existing, label(existing))
		return &v1alpha1.Auth{SecretName: existing}
	}
	how := fmt.Sprintf("; label it %s=true", v1alpha1.CredentialsLabel)
	if quotable {
		how = ":\n" + create + "\n" + label(newName)
	}
	s.Note(ToDo, "", "create Secret %q with %s%s", newName, strings.Join(contents, ", "), how)
	return &v1alpha1.Auth{SecretName: newName}
}

// List splits a parameter with commas between its items.
func List(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" && !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}

// IsHTTPS reports whether an address has that scheme.
func IsHTTPS(address string) bool { return strings.HasPrefix(strings.ToLower(address), "https://") }
