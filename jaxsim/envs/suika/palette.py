"""Colours, shared by the drawing and the "rgb" observation."""

Colour = tuple[int, int, int]

BACKGROUND: Colour = (255, 246, 224)
LINE: Colour = (214, 69, 65)
FRUITS: tuple[Colour, ...] = (
    (200, 22, 50),  # cherry
    (250, 98, 84),  # strawberry
    (142, 84, 214),  # grape
    (255, 184, 28),  # tangerine
    (250, 128, 26),  # persimmon
    (226, 38, 38),  # apple
    (236, 226, 120),  # pear
    (255, 176, 170),  # peach
    (246, 208, 32),  # pineapple
    (160, 212, 96),  # melon
    (38, 146, 62),  # watermelon
)
