apiVersion: v2
name: sluice
description: A Slack bot that takes AKS node pools through their upgrades
type: application
version: 0.1.0
appVersion: v0.1.0
# ValidatingAdmissionPolicy is stable from 1.30.
kubeVersion: ">=1.30.0-0"
