name: light_bh
