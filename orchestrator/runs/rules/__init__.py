"""The rules of a run. They edit the scene, do no I/O, and return what else they want."""
