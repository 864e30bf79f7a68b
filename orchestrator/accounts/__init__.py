"""Users, how they prove who they are, and the audit of what they did."""
