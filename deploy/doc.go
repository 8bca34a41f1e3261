// Package deploy holds what it takes to install Sluice. Its tests keep those files true to the code.
package deploy
