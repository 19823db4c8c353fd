apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
clusterDomain: cluster.local
clusterDNS: [10.0.0.1]
resolvConf: ""
enableServer: false
# A mounted Secret follows within this time. At the default of a minute, a safe rotation would take the test 15.
syncFrequency: 3s

# The node has no cgroups of its own, and may not change the kernel's settings.
featureGates:
  KubeletInUserNamespace: true
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false

# Its disk is memory that the machine shares, and there is no registry to pull an image from again.
localStorageCapacityIsolation: false
evictionHard: {}
imageGCHighThresholdPercent: 100
