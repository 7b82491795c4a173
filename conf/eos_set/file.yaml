name: file
kind: file
