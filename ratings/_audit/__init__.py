"""How far a ranking can be trusted: a file for each family of checks."""

from ratings._audit.finding import Finding
from ratings._audit.result import Audit
from ratings._audit.run import audit

__all__ = ["Audit", "Finding", "audit"]
