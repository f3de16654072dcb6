"""The audit: diagnostic checks of a ranking, with a module for each family of checks."""

from ratings._audit.finding import Finding
from ratings._audit.run import Audit, audit

__all__ = ["Audit", "Finding", "audit"]
