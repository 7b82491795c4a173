name: constrain
