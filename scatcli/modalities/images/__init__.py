"""Images: photos, textures, characters and microscopy, with any number of channels."""
