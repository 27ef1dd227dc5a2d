"""Problems and policies: one sparse form, with the user's labels beside it."""
