"""BMAD spec folders and sprint boards: their files, their order, and how far a run has come through them."""
