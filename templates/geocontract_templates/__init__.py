"""The templates that geocontract renders."""
