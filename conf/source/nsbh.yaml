name: nsbh
maximum_black_hole_mass: 5.0
