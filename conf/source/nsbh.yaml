name: nsbh
