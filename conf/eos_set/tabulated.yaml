# The named EOSs that ship in lalsuite.
name: tabulated
kind: tabulated
