"""What "best" means. Each criterion can optimise, assess a policy and share out its gap."""
