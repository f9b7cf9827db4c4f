// HIP's needs a texture unit, which gfx942 and gfx950 lack. gfxforge/textures.h has these functions in software.
