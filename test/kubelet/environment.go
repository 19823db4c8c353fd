package kubelet

import (
	"context"
	"fmt"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// environment is the variables that a container's spec gives it.
type environment map[string]string

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand does what Kubernetes does to a command or a value: $(NAME) is replaced if it is set, and $$ is $.
func (e environment) expand(text string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, ok := e[match[2:len(match)-1]]; ok {
			return value
		}
		return match
	})
}

func (r *podRun) environment(ctx context.Context, spec corev1.Container) (environment, error) {
	env := environment{}
	for _, from := range spec.EnvFrom {
		var data environment
		var err error
		if ref := from.SecretRef; ref != nil {
			data, err = r.secret(ctx, ref.Name, ref.Optional)
		} else {
			data, err = r.configMap(ctx, from.ConfigMapRef.Name, from.ConfigMapRef.Optional)
		}
		if err != nil {
			return nil, err
		}
		for key, value := range data {
			env[from.Prefix+key] = value
		}
	}
	for _, variable := range spec.Env {
		if variable.ValueFrom == nil {
			env[variable.Name] = env.expand(variable.Value)
			continue
		}
		value, found, err := r.valueFrom(ctx, variable.ValueFrom)
		if err != nil {
			return nil, fmt.Errorf("variable %s: %w", variable.Name, err)
		}
		if found {
			env[variable.Name] = value
		}
	}
	return env, nil
}

func (r *podRun) valueFrom(ctx context.Context, from *corev1.EnvVarSource) (value string, found bool, err error) {
	var data environment
	var key string
	var optional *bool
	switch {
	case from.SecretKeyRef != nil:
		key, optional = from.SecretKeyRef.Key, from.SecretKeyRef.Optional
		data, err = r.secret(ctx, from.SecretKeyRef.Name, optional)
	case from.ConfigMapKeyRef != nil:
		key, optional = from.ConfigMapKeyRef.Key, from.ConfigMapKeyRef.Optional
		data, err = r.configMap(ctx, from.ConfigMapKeyRef.Name, optional)
	case from.FieldRef != nil:
		// The API server has checked the path, so what is missing is a label or an annotation, which is empty.
		return r.fields()[from.FieldRef.FieldPath], true, nil
	default:
		err = fmt.Errorf("%s has only fieldRef, secretKeyRef and configMapKeyRef", ProcessImage)
	}
	value, found = data[key]
	if err == nil && !found && !ptr.Deref(optional, false) {
		err = fmt.Errorf("couldn't find key %s", key)
	}
	return value, found, err
}

// fields holds the value for each path of the downward API.
func (r *podRun) fields() environment {
	fields := environment{
		"metadata.name": r.pod.Name, "metadata.namespace": r.pod.Namespace, "metadata.uid": string(r.pod.UID),
		"spec.nodeName": r.pod.Spec.NodeName, "spec.serviceAccountName": r.pod.Spec.ServiceAccountName,
		"status.podIP": r.ip, "status.podIPs": r.ip, "status.hostIP": hostIP, "status.hostIPs": hostIP,
	}
	for key, value := range r.pod.Labels {
		fields["metadata.labels['"+key+"']"] = value
	}
	for key, value := range r.pod.Annotations {
		fields["metadata.annotations['"+key+"']"] = value
	}
	return fields
}

func (r *podRun) secret(ctx context.Context, name string, optional *bool) (environment, error) {
	secret, err := r.kubelet.client.CoreV1().Secrets(r.pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, unlessOptional(err, optional)
	}
	data := environment{}
	for key, value := range secret.Data {
		data[key] = string(value)
	}
	return data, nil
}

func (r *podRun) configMap(ctx context.Context, name string, optional *bool) (environment, error) {
	configMap, err := r.kubelet.client.CoreV1().ConfigMaps(r.pod.Namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, unlessOptional(err, optional)
	}
	return configMap.Data, nil
}

func unlessOptional(err error, optional *bool) error {
	if apierrors.IsNotFound(err) && ptr.Deref(optional, false) {
		return nil
	}
	return err
}
