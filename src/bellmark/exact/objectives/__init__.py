"""What "best" means. Each criterion can optimise, assess a policy and place the blame."""
