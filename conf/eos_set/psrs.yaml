# The 26-parameter EOS under the two heavy radio pulsars, as in arXiv:2511.22987.
name: psrs
kind: metamodel
constraints:
  - {kind: pulsar_mass, name: J1614-2230, mass: 1.94, error: 0.06}
  - {kind: pulsar_mass, name: J0740+6620, mass: 2.08, error: 0.14}
