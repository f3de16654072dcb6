"""From files to the database, all or nothing, with an account of what was done."""
