package keda

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// origin is a place in which KEDA looks for a parameter.
type origin int

const (
	inMetadata origin = iota
	// inEnvironment is the target's variable that the metadata names under the parameter's name and FromEnv.
	inEnvironment
	inAuthentication
)

// The orders in which KEDA looks. The first place that has a value wins.
var (
	metadataOnly     = []origin{inMetadata}
	authOnly         = []origin{inAuthentication}
	metadataThenAuth = []origin{inMetadata, inAuthentication}
	authThenMetadata = []origin{inAuthentication, inMetadata}
	metadataThenEnv  = []origin{inMetadata, inEnvironment}
	authThenEnv      = []origin{inAuthentication, inEnvironment}
	envLast          = []origin{inMetadata, inAuthentication, inEnvironment}
	authLast         = []origin{inMetadata, inEnvironment, inAuthentication}
)

// lookup says where one type of trigger finds its parameters.
type lookup struct {
	// orders lacks the parameters that are in the metadata only.
	orders map[string][]origin
	// aliases gives, for a parameter's second name, its first.
	aliases map[string]string
}

var certificateParameters = []string{"ca", "cert", "key", "keyPassword"}

func (l lookup) order(parameter string) []origin {
	if order, ok := l.orders[parameter]; ok {
		return order
	} else if slices.Contains(certificateParameters, parameter) {
		return authOnly
	}
	return metadataOnly
}

// mention is a value, and how it was given.
type mention struct {
	value
	origin origin
	alias  bool
}

// settingsOf picks each parameter's value as KEDA does.
func (c *conversion) settingsOf(index int, where lookup) *settings {
	s := &settings{
		trigger: c.from.Spec.Triggers[index], path: fmt.Sprintf("spec.triggers[%d]", index),
		unread: map[string]value{}, overruled: map[string][]value{}, credentials: map[string]value{},
	}
	if len(s.Metadata) > mostParameters {
		s.refuse("it has more than %d parameters", mostParameters)
		return s
	}
	mentions := map[string][]mention{}
	add := func(name string, from origin, field string, v value) {
		if v.text, v.field = strings.TrimSpace(v.text), field; v.text == "" && v.place == "" {
			return
		}
		first, alias := where.aliases[name]
		name = cmp.Or(first, name)
		mentions[name] = append(mentions[name], mention{v, from, alias})
	}
	for key, given := range s.Metadata {
		if name, fromEnv := strings.CutSuffix(key, "FromEnv"); !fromEnv {
			add(key, inMetadata, "metadata."+key, value{text: given.text, unquoted: given.unquoted})
		} else if given.text != "" {
			add(name, inEnvironment, "metadata."+key, c.environment(c.from.Spec.ScaleTargetRef.EnvSourceContainerName, given.text))
		}
	}
	for name, v := range c.authenticationOf(s) {
		add(name, inAuthentication, "authenticationRef."+name, v)
	}
	for _, name := range slices.Sorted(maps.Keys(mentions)) {
		s.choose(name, mentions[name], where.order(name))
	}
	return s
}

func (s *settings) choose(parameter string, mentions []mention, order []origin) {
	rank := func(m mention) int {
		rank := 2 * slices.Index(order, m.origin)
		if rank < 0 {
			rank = 2 * (len(order) + int(m.origin))
		}
		if m.alias {
			rank++
		}
		return rank
	}
	slices.SortFunc(mentions, func(a, b mention) int { return rank(a) - rank(b) })
	chosen := mentions[0]
	if !slices.Contains(order, chosen.origin) {
		s.note(Lost, chosen.field, "is left out: KEDA is not known to read it there, and Weir acts as if it were unset; move or remove it")
		return
	}
	s.unread[parameter] = chosen.value
	if isTemplate(chosen.place) || !isCredential(parameter) && isTemplate(userInfo.ReplaceAllString(chosen.text, "")) {
		s.note(Lost, chosen.field, renderFirst)
	}
	for _, other := range mentions[1:] {
		s.overruled[parameter] = append(s.overruled[parameter], other.value)
		s.note(Differs, other.field, "is not used, as in KEDA, where %s comes first", chosen.field)
	}
}

// authenticationOf returns the parameters in a trigger's authentication. Of two with one name, KEDA keeps the last.
func (c *conversion) authenticationOf(s *settings) map[string]value {
	const field = "authenticationRef"
	if s.AuthenticationRef == nil || s.AuthenticationRef.Name == "" {
		return nil
	}
	key := objectKey{cmp.Or(s.AuthenticationRef.Kind, KindAuthentication), c.Namespace, s.AuthenticationRef.Name}
	if key.kind == KindClusterAuthentication {
		key.namespace = ""
	}
	auth := c.catalog.authentications[key]
	if auth == nil {
		s.note(Lost, field, "%s %q was not found, so its credentials and settings are missing; import it together with the ScaledObject", key.kind, key.name)
		return nil
	}
	if len(auth.Spec.Env)+len(auth.Spec.ConfigMapTargetRef)+len(auth.Spec.SecretTargetRef) > mostParameters {
		s.refuse("its authentication has more than %d parameters", mostParameters)
		return nil
	}
	values := map[string]value{}
	for _, env := range auth.Spec.Env {
		values[env.Parameter] = c.environment(env.ContainerName, env.Name)
	}
	for _, ref := range auth.Spec.ConfigMapTargetRef {
		values[ref.Parameter] = inConfigMap(ref)
	}
	for _, ref := range auth.Spec.SecretTargetRef {
		v := inSecret(ref)
		if key.kind == KindClusterAuthentication {
			v = value{place: v.place + " in KEDA's namespace"}
		}
		values[ref.Parameter] = v
	}
	leftOut := auth.unknown
	if identity := auth.Spec.PodIdentity; identity != nil && identity.Provider != "none" {
		leftOut = append([]string{"spec.podIdentity"}, leftOut...)
	}
	if len(leftOut) > 0 {
		s.note(Lost, field, "of %s %q, Weir leaves out %.100q: it takes credentials only from a Secret", key.kind, key.name, leftOut[:min(len(leftOut), 5)])
	}
	return values
}

func inSecret(ref keyRef) value {
	return value{place: fmt.Sprintf("key %.253q of Secret %.253q", ref.Key, ref.Name), secret: &ref}
}

func inConfigMap(ref keyRef) value {
	return value{place: fmt.Sprintf("key %.253q of ConfigMap %.253q", ref.Key, ref.Name)}
}

// environment looks a variable up in the target's container, which is the first unless one is named.
// The value is empty if the container surely lacks the variable, since KEDA then looks further.
func (c *conversion) environment(containerName, variable string) value {
	ref := c.Scaler.Spec.ScaleTargetRef
	unseen := value{place: fmt.Sprintf("the variable %.253q of %s %q", variable, ref.Kind, ref.Name)}
	target := c.catalog.workloads[objectKey{ref.Kind, c.Namespace, ref.Name}]
	if target == nil || target.APIVersion != ref.APIVersion {
		return unseen
	}
	containers := target.Spec.Template.Spec.Containers
	i := slices.IndexFunc(containers, func(other container) bool { return containerName == "" || other.Name == containerName })
	if i < 0 {
		return unseen
	}
	for _, env := range slices.Backward(containers[i].Env) {
		switch text, from := env.Value.text, env.ValueFrom; {
		case env.Name != variable:
		case len(text) > longestQuery || strings.Contains(text, "$"):
			return unseen
		case text != "" || from == nil:
			return value{text: text, unquoted: env.Value.unquoted}
		case from.SecretKeyRef != nil:
			return inSecret(*from.SecretKeyRef)
		case from.ConfigMapKeyRef != nil:
			return inConfigMap(*from.ConfigMapKeyRef)
		default:
			return unseen
		}
	}
	if len(containers[i].EnvFrom) > 0 || isTemplate(variable) {
		return unseen
	}
	return value{}
}
