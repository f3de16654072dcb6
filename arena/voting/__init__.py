"""The rules of voting, with no page and no wording."""
