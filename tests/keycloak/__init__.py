"""Sign-on against a real Keycloak: `make test-keycloak`."""
